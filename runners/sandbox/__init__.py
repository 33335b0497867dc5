"""Where the code of strangers runs: bubblewrap, its limits, and the devices that it may see."""
