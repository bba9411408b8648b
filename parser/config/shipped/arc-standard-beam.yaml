# The baseline with a beam of 2 and error states.
base: arc-standard
beam: 2
error_states: true
