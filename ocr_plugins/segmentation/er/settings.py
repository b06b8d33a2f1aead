"""The parameters of Saric's method: the published ones, and those that the paper leaves open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Equation numbers refer to the paper."""

    step: int = 4  # intensity levels between two thresholds (delta, equation 3)
    variation: float = 0.5  # the change of variation that ends a subpath (equation 5)
    min_length: int = 4  # threshold steps of a candidate subpath
    sample_every: int = 3  # steps between the scored regions of a subpath (equation 6)
    gamma: float = 0.69  # of the SVM's kernel
    probability: float = 0.5  # minimum SVM probability of a character
    set_aside_below: float = 0.3  # aspect ratio; narrower regions can only be restored
    line_break: float = 0.4  # the y difference that separates two rows, in heights (equation 17)
    restore_rise: float = 0.5  # maximum y difference to a restored region, in heights
    restore_gap: float = 2.0  # maximum gap to a restored region, in widths (equation 19)
    restore_overlap: float = 0.2  # maximum fraction of a character that a restored region covers

    # Unpublished parameters. The feature scaling and the pair distance are fitted and stored with
    # the SVM.
    min_area: int = 20  # pixels; the features of smaller regions are noise
    min_height: int = 8  # pixels
    max_page_fraction: float = 0.5  # of the page area; a larger region is background
    aspect_range: tuple[float, float] = (0.05, 8.0)  # from a thin I to a word of touching letters
    max_holes: int = 12  # a word of touching letters has fewer, and a grating more
    penalty: float = 4.0  # the SVM's C


PAPER_SETTINGS = Settings()
