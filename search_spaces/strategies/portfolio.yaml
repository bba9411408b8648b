# Written by benchmarks/portfolio/derive.py, from UD_Uyghur-UDT, UD_Vietnamese-VTB, UD_Wolof-WTB.
entries:
  arc-standard: {system: arc-standard, lstm_dim: 128, beam: 4, morphology_loss: 0.15}
  wide: {lstm_dim: 160, character_dim: 128, beam: 4, morphology_loss: 0.15}
  both: {decoder: both, head_loss: 0, lstm_dim: 128, character_dim: 128, beam: 4, morphology_loss: 0.15}
  attention: {state: window-attention, scoring: scaled-dot, beam: 4, morphology_loss: 0.15}
