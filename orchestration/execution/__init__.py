"""Where runs are trained: in this process, or on Ray Tune. The only place that imports Ray."""
