"""Array types, geometry, rectification and line metrics, shared by the stages and by training."""
