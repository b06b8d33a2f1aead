"""The built-in plugins. The core finds them by their entry points, as it finds any other."""
