"""Generative networks trained on MMD. Nothing else imports JAX, which is optional."""

from importlib.util import find_spec

from whyso.runtime.errors import OptionError


def require_jax() -> None:
    if find_spec("jax") is None:
        raise OptionError('CGNN needs JAX. In a clone of whyso, run: pip install ".[neural]"')
