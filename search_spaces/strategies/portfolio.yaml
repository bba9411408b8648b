entries: {both: {decoder: both}, attention: {state: window-attention}}
over_an_encoder: {pretrained_use: frozen, pretrained_depth: 0.75}
