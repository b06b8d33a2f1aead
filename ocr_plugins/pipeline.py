"""The six stages in sequence. Reading, cleaning and identification all use this module."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from PIL import Image

from ocr_plugins.assembly import (
    LocatedWord,
    build_page,
    collect_words,
    render_cleaned_image,
    stack_quads,
)
from ocr_plugins.execution.timeouts import TimeLimit
from ocr_plugins.layout import Dewarper, PageRectifier, analyze_layout, compute_page_angle
from ocr_plugins.loading import Pages, Source
from ocr_plugins.options import Options
from ocr_plugins.plugins import Hooks
from ocr_plugins.recognition import PackCounts, count_packs, recognize_lines
from ocr_plugins.results import Page, omit_roles
from ocr_plugins.stages import PageImage, Routing, Segmentation
from ocr_plugins.text_layer.reading import read_text_layer

type HookResults = tuple[Segmentation, Routing]


class Pipeline:
    """Runs the first three stages under `options`, with the extra hook implementations `plugins`."""

    def __init__(self, options: Options, plugins: Sequence[object] = ()) -> None:
        self.options, self.plugins = options, tuple(plugins)

    def route(self, source: Source) -> Iterator[RoutedPage]:
        """Yield each selected page of `source` after both hooks."""
        with Pages(source, self.options) as pages:
            for number in pages.numbers:
                yield self.route_page(pages, number)

    def route_page(self, pages: Pages, number: int) -> RoutedPage:
        """Load page `number` of the open input `pages`, and run both hooks on it.

        For a page with a text layer, they are deferred, since reading it may not need them.
        """
        hooks, options = self._hooks, self.options

        def run_stages() -> tuple[PageImage, HookResults | None]:
            image = pages.load_page(number)  # 1. load
            return image, None if image.text_layer else _run_hooks(image, hooks, options)

        (image, results), time_left = TimeLimit(options.timeout).run(run_stages)
        return RoutedPage(image, options, time_left, hooks, results)

    @cached_property
    def _hooks(self) -> Hooks:
        return Hooks(self.plugins, self.options.disable)

    def __reduce__(self) -> tuple[type, tuple[Options, Sequence[object]]]:
        return Pipeline, (self.options, self.plugins)  # another process loads the plugins itself


@dataclass(frozen=True, eq=False)
class RoutedPage:
    """A page after both hooks, ready to be read, cleaned or identified."""

    image: PageImage  # as loaded, before any plugin
    options: Options
    time_left: TimeLimit
    _hooks: Hooks
    _eager_results: HookResults | None

    @property
    def segmentation(self) -> Segmentation:
        """The result of `preprocess`."""
        return self._hook_results[0]

    @property
    def routing(self) -> Routing:
        """The result of `route`."""
        return self._hook_results[1]

    def read(self) -> Page:
        """Return the page's words, in reading order and in the input's coordinates."""
        options = self.options

        def run_stages() -> Page:
            if (hypotheses := read_text_layer(self.image, self._hooks, options)) is not None:
                image, words = self.image, collect_words(hypotheses, self.image, options)
                dewarper = Dewarper([line.strip.track for line in hypotheses])
                angle = compute_page_angle(list(hypotheses), dewarper)
            else:
                image, words = self.segmentation.image, self.recognize_words()  # 4. recognize
                dewarper, angle = self.flattening, self.angle
            quads, texts = stack_quads(words), [located.word.text for located in words]
            # 5. analyze layout
            blocks = analyze_layout(quads, texts, image.pixels, options, dewarper)
            return build_page(blocks, words, image, angle, options)  # 6. build the page

        return omit_roles(self.time_left.run(run_stages)[0], options.skip_roles)

    def recognize_words(self) -> list[LocatedWord]:
        """Return the page's words before layout analysis, in no particular order of lines."""
        hypotheses = recognize_lines(self.routing.lines, self.routing.document, self.options)
        return collect_words(hypotheses, self.segmentation.image, self.options)

    def clean(self, mask: bool = False, straighten: bool = False) -> Image.Image:
        """Return the text alone, dark on white. `mask` and `straighten` are as for `ocr-plugins clean`."""
        image, routing = self.segmentation.image, self.routing
        fit_mapping = (lambda tracks: PageRectifier(tracks).map_points) if straighten else None
        return self.time_left.run(partial(render_cleaned_image, image, routing, mask, fit_mapping))[
            0
        ]

    def tally(self) -> PackCounts:
        """Return the text length for each script and pack."""
        return self.time_left.run(lambda: count_packs(self.routing, self.options))[0]

    @cached_property
    def flattening(self) -> Dewarper:
        """The mapping to the frame in which the page's lines are horizontal."""
        return Dewarper([line.strip.track for line in self.routing.lines])

    @property
    def angle(self) -> float:
        """The text angle in degrees, clockwise from upright."""
        return compute_page_angle(self.routing.lines, self.flattening)

    @cached_property
    def _hook_results(self) -> HookResults:
        run_hooks = partial(_run_hooks, self.image, self._hooks, self.options)
        return self._eager_results or self.time_left.run(run_hooks)[0]


def _run_hooks(image: PageImage, hooks: Hooks, options: Options) -> HookResults:
    segmentation = hooks.preprocess(image, options)  # 2. preprocess
    return segmentation, hooks.route(segmentation, options)  # 3. route
