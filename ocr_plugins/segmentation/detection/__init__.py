"""Text line detection: the detector network, and residual extremal regions."""
