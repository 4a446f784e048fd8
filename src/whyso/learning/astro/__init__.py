"""Light curves from Kepler, K2 and TESS, and the search for transits."""

from importlib.util import find_spec

from whyso.runtime.errors import OptionError


def require_astropy() -> None:
    if find_spec("astropy") is None:
        raise OptionError(
            'Light curves and transits need astropy. In a clone of whyso, run: pip install ".[astro]"'
        )
