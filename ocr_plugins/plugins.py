"""Loading plugins, calling them in order, and validating their results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import isfunction, unwrap
from traceback import walk_tb
from typing import Any

import numpy as np
import pluggy
from PIL import Image

from ocr_plugins import hookspecs
from ocr_plugins.errors import InputError, OcrError, OptionError, PluginError, PluginExecutionError
from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.strip_geometry import STRIP_ROWS
from ocr_plugins.loading.pixels import convert_to_pixels
from ocr_plugins.options import Options
from ocr_plugins.stages import PageImage, RoutedLine, Routing, Run, Segmentation, Strip


@cache
def find_installed_plugins() -> tuple[EntryPoint, ...]:
    """Return the entry points of the group `ocr_plugins`, sorted by name."""
    return tuple(sorted(entry_points(group="ocr_plugins"), key=lambda entry: entry.name))


def create_plugin_manager(extra: Sequence[object], disable: Sequence[str]) -> pluggy.PluginManager:
    """Register the installed plugins not named in `disable`, and `extra`, which are called first."""
    if unknown := set(disable) - {entry.name for entry in find_installed_plugins()}:
        raise OptionError(f"no plugin is named {min(unknown)}; `ocr-plugins plugins` lists them")
    manager = pluggy.PluginManager("ocr_plugins")
    manager.add_hookspecs(hookspecs)
    for entry in find_installed_plugins():
        if entry.name not in disable:
            try:
                _register(manager, entry.load(), entry.name)
            except Exception as error:
                raise PluginError(
                    f"the plugin {entry.name} ({entry.value}) is broken: {error!r}; "
                    f"uninstall it, or disable it with `--disable {entry.name}`"
                ) from error
    for plugin in extra:
        try:
            _register(manager, plugin)
        except (pluggy.PluginValidationError, ValueError) as error:
            raise PluginError(f"the plugin {plugin!r} is broken: {error}") from error
    return manager


def _register(manager: pluggy.PluginManager, plugin: object, name: str | None = None) -> None:
    manager.register(plugin, name)
    manager.check_pending()
    hooks = [caller.name for caller in manager.get_hookcallers(plugin) or ()]
    if not hooks:
        raise ValueError("it has no hook; mark its `preprocess` or `route` with `@hookimpl`")
    if isinstance(plugin, type) and any(isfunction(vars(plugin).get(hook)) for hook in hooks):
        raise ValueError(f"it is a class; pass an instance, as in `{plugin.__name__}()`")


class Hooks:
    """The two hooks as the pipeline calls them: each returns a valid result or raises `PluginError`."""

    def __init__(self, extra: Sequence[object], disable: Sequence[str]) -> None:
        manager = create_plugin_manager(extra, disable)
        self._plugin_names_by_code = {
            getattr(unwrap(impl.function), "__code__", None): _describe_plugin(impl)
            for caller in (manager.hook.preprocess, manager.hook.route)
            for impl in caller.get_hookimpls()
        }
        manager.register(_Dispatcher(manager.hook))
        self._hook = manager.hook

    def preprocess(self, image: PageImage, options: Options) -> Segmentation:
        """Return the candidate lines of `image`. Their pixels may be a plugin's, at another size."""
        with self._attribute_errors():
            result = self._hook.preprocess(image=image, options=options)
        _check_segmentation(result, "a wrapper of `preprocess`")
        return Segmentation(image.with_pixels(result.image.pixels), result.strips)

    def route(self, segmentation: Segmentation, options: Options) -> Routing:
        """Return the lines of `segmentation` that are text, with their runs."""
        with self._attribute_errors():
            routing = self._hook.route(segmentation=segmentation, options=options)
        _check_routing(routing, "a wrapper of `route`")
        return Routing([line for line in routing.lines if line.runs], routing.document)

    @contextmanager
    def _attribute_errors(self) -> Iterator[None]:
        """Name the plugin that raised an exception: the innermost hook in the traceback.

        This covers wrappers too, and lets a wrapper catch the original exception of another plugin.
        """
        try:
            yield
        except Exception as error:
            names = [
                self._plugin_names_by_code[frame.f_code]
                for frame, _ in walk_tb(error.__traceback__)
                if frame.f_code in self._plugin_names_by_code
            ]
            if names and not isinstance(error, OcrError):
                message = f"{names[-1]} raised {type(error).__name__}: {str(error).strip()}"
                raise PluginExecutionError(message) from error
            # A wrapper is in the traceback of `_Dispatcher`'s errors too, which name the plugin already.
            if names and type(error) is PluginError and not _is_raised_here(error):
                raise PluginError(f"{names[-1]} failed: {error}") from error
            raise


class _Dispatcher:
    """Implements both hooks first, by calling the other plugins itself. Wrappers still enclose it.

    pluggy would pass every plugin the same image, and would not report which one returned a
    result.
    """

    def __init__(self, hook: pluggy.HookRelay) -> None:
        self._preprocessors, self._routers = (
            [
                impl
                for impl in caller.get_hookimpls()[::-1]
                if not (impl.wrapper or impl.hookwrapper)
            ]
            for caller in (hook.preprocess, hook.route)
        )

    @hookspecs.hookimpl(tryfirst=True)
    def preprocess(self, image: PageImage, options: Options) -> Segmentation:
        for impl in self._preprocessors:
            result = _call_plugin(impl, image=image, options=options)
            if isinstance(result, np.ndarray | Image.Image):
                try:
                    image = image.with_pixels(convert_to_pixels(result))
                except InputError as error:
                    raise PluginError(
                        f"{_describe_plugin(impl)} returned an invalid image: {error}"
                    ) from error
            elif result is not None:
                return _check_segmentation(
                    result, _describe_plugin(impl), "an image, a `Segmentation`"
                )
        raise PluginError(
            f"no plugin segments with the method {options.method!r}; see `ocr-plugins plugins`"
        )

    @hookspecs.hookimpl(tryfirst=True)
    def route(self, segmentation: Segmentation, options: Options) -> Routing:
        for impl in self._routers:
            if (
                result := _call_plugin(impl, segmentation=segmentation, options=options)
            ) is not None:
                return _check_routing(result, _describe_plugin(impl))
        raise PluginError(f"no plugin is the router {options.router!r}; see `ocr-plugins plugins`")


def _is_raised_here(error: Exception) -> bool:
    """Return whether the innermost frame of the traceback of `error` belongs to this module."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    return frame.f_globals is globals()


def _call_plugin(impl: pluggy.HookImpl, **arguments: object) -> Any:
    check_timeout()
    return impl.function(*(arguments[name] for name in impl.argnames))


def _describe_plugin(impl: pluggy.HookImpl) -> str:
    return f"the plugin {impl.function.__module__}.{impl.function.__qualname__}"


def _check_segmentation(
    result: Any, plugin_name: str, allowed: str = "a `Segmentation`"
) -> Segmentation:
    if not isinstance(result, Segmentation):
        raise PluginError(f"{plugin_name} returned a {type(result).__name__}, not {allowed}")
    if not isinstance(result.image, PageImage) or not _is_sequence_of(result.strips, Strip):
        raise PluginError(
            f"{plugin_name} must give `Segmentation` a `PageImage` and a list of `Strip`s"
        )
    for pixels in (strip.pixels for strip in result.strips):
        if pixels.dtype != np.uint8 or pixels.shape[:-1] != (STRIP_ROWS,) or not pixels.size:
            raise PluginError(
                f"{plugin_name} returned a strip that is not {STRIP_ROWS} rows of gray uint8; "
                "use `cut_strips`"
            )
    return result


def _check_routing(result: Any, plugin_name: str) -> Routing:
    if not isinstance(result, Routing):
        raise PluginError(f"{plugin_name} returned a {type(result).__name__}, not a `Routing`")
    if not _is_sequence_of(result.lines, RoutedLine) or not all(
        isinstance(line.strip, Strip) and _is_sequence_of(line.runs, Run) for line in result.lines
    ):
        raise PluginError(
            f"{plugin_name} must give `Routing` a list of `RoutedLine(strip, [Run, ...])`"
        )
    for line in result.lines:
        if not all(0 <= run.start < run.stop <= line.strip.pixels.shape[1] for run in line.runs):
            raise PluginError(
                f"{plugin_name} returned a run that is empty, or lies outside its strip's columns"
            )
    return result


def _is_sequence_of(items: object, kind: type) -> bool:
    return isinstance(items, Sequence) and all(isinstance(item, kind) for item in items)
