"""How a batch may be cut, among processes or into passes."""


def cuts(images: int) -> list[int]:
    """The numbers of equal parts that keep neighbours together, since some samplers lay out pairs."""
    return [parts for parts in range(1, images + 1) if images % parts == 0 and (images // parts) % 2 == images % 2]


def most_processes(batch: int, available: int) -> int:
    return max(parts for parts in cuts(batch) if parts <= available)
