description: The window, the thesis's best attention, and the window with attention.
base: default
strategy: grid
seeds: 5
parameters:
  state: [window, finished, window-attention]
