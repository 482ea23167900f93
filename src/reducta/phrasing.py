"""Numbers and lists as people read them."""


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2e}"


def share(part: float) -> str:
    """A percentage that shows 100% only when it is."""
    return f"{min(part, 0.999) if part < 1 else part:.1%}"
