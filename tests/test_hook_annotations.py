"""Hooks register under pluggy 1.6, which paperless-ngx pins and which evaluates their annotations."""

import importlib
import inspect

import pytest

MODULE_NAMES = "hookspecs hooks.block_cnn hooks.er_subpaths hooks.ocrmypdf hooks.script_cnn".split()


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_hook_signatures_have_no_unresolved_annotations(module_name):
    module = importlib.import_module(f"ocr_plugins.{module_name}")
    hooks = [
        function
        for _, function in inspect.getmembers(module, inspect.isfunction)
        if vars(function).keys() & {"ocr_plugins_spec", "ocr_plugins_impl", "ocrmypdf_impl"}
    ]
    assert hooks
    for hook in hooks:
        inspect.signature(hook)  # raises NameError for a name imported under TYPE_CHECKING
