"""How an export is written. What one file shows settles a later one of its form that cannot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Conventions:
    """A form, which is some headers and a separator, and what is known of files in that form."""

    headers: tuple[str, ...] = ()
    separator: str | None = None
    # By the shape of the dates, such as "9/9/9999": other punctuation is another system's.
    date_orders: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    encoding: str | None = None


def form_of(headers: Iterable[str], separator: str | None) -> Conventions:
    return Conventions(tuple(sorted({each.strip() for each in headers} - {""})), separator)


def recall(
    form: Conventions, remembered: Sequence[Conventions], *, partly: bool = False
) -> Conventions:
    """What all the remembered files of this form agree on.

    With `partly`, the form may lack some of their columns, as a list of open faults does. A table
    in memory has no form, and follows what all of them agree on.
    """
    headers = set(form.headers)
    alike = [
        each
        for each in remembered
        if not headers
        or (
            each.separator == form.separator
            and (headers <= set(each.headers) if partly else headers == set(each.headers))
        )
    ]
    return replace(
        form,
        date_orders=agreed_orders(pair for each in alike for pair in each.date_orders.items()),
        decimal=agreed(each.decimal for each in alike),
        encoding=agreed(each.encoding for each in alike),
    )


def agreed(answers: Iterable[str | None]) -> str | None:
    given = set(filter(None, answers))
    return given.pop() if len(given) == 1 else None


def agreed_orders(orders: Iterable[tuple[str, str]]) -> dict[str, str]:
    pairs = sorted(set(orders))
    shapes = [shape for shape, _ in pairs]
    return {shape: order for shape, order in pairs if shapes.count(shape) == 1}
