"""From scores of arcs to trees, and to how sure each arc is."""
