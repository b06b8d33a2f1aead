"""`ocr-plugins plugins`."""


def plugins(*, disable: tuple[str, ...] = ()) -> None:
    """List the installed plugins, with their hooks and packages.

    Args:
        disable: Names of plugins to disable.
    """
    from ocr_plugins.plugins import create_plugin_manager, find_installed_plugins

    manager = create_plugin_manager((), disable)
    for entry in find_installed_plugins():
        callers = manager.get_hookcallers(manager.get_plugin(entry.name)) or ()
        hooks = (
            "switched off"
            if entry.name in disable
            else ", ".join(caller.name for caller in callers)
        )
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        print(f"{entry.name:<20} {hooks:<20} {package}")
