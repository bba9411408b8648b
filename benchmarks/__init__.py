"""Speed measurements. Each reports ratios taken in one run."""
