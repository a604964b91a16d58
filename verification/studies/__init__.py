"""Studies made of many solves: sweeps, sensitivity, ablation and calibration."""
