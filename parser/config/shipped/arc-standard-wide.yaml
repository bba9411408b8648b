# SWAP, and a window of 30 features: 3 stack words, 4 buffer words, 8 children, and their 15 tags.
base: arc-standard-swap
window_stack: 3
window_buffer: 4
window_parents: 2
window_children: 2
