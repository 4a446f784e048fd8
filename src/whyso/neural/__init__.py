"""Generative networks trained on MMD. Nothing else imports JAX, which is optional."""

from whyso.runtime.errors import require_extra


def require_jax() -> None:
    require_extra("neural", "jax", "CGNN needs JAX")
