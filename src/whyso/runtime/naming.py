"""The name of a variable at a time step, which tables and graphs share."""


def lagged_name(name: str, lag: int) -> str:
    """`rain[t-2]` for rain two steps earlier, and `rain[t]` for rain now."""
    return f"{name}[t-{lag}]" if lag else f"{name}[t]"
