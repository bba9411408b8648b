description: The window, the thesis's best attention, and the window with attention.
base: default
strategy: grid
seeds: 5
set: {epochs: 20}
parameters:
  state: [window, finished, window-attention]
