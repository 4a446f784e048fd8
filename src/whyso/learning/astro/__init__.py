"""Light curves from Kepler, K2 and TESS, and the search for transits."""

from whyso.runtime.errors import require_extra


def require_astropy() -> None:
    require_extra("astro", "astropy", "Light curves and transits need astropy")
