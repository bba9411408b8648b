# The configs that are recorded, as changes to `default`. Each lies in the space `auto`.
default: {}
wide: {lstm_dim: 160, character_dim: 128, beam: 4, morphology_loss: 0.15}
both: {decoder: both, head_loss: 0, lstm_dim: 128, character_dim: 128, beam: 4, morphology_loss: 0.15}
graph: {decoder: graph, head_loss: 0, lstm_dim: 128, characters: lstm, character_dim: 128, upos_loss: 1, morphology_loss: 0.3}
arc-standard: {system: arc-standard, lstm_dim: 128, beam: 4, morphology_loss: 0.15}
tags: {lstm_dim: 128, characters: lstm, character_dim: 128, beam: 4, upos_loss: 1.2, morphology_loss: 0.5, batch_words: 400}
attention: {state: window-attention, scoring: scaled-dot, beam: 4, morphology_loss: 0.15}
