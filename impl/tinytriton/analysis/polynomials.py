"""Integer polynomials over what a kernel's addresses are made of. They hold no IR, and pickle."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tinytriton.ir.records import record


@record
class Atom(NamedTuple):
    """A variable of a polynomial.

    parameter         the integer argument at position `number`
    num_programs      the grid along axis `number`
    program_id        the program's place along axis `number`
    index             an element's place along tile axis `number`, from 0 to operands[0]
    counter           the finished iterations of loop `number`, from 0 to operands[0]
    value             a scalar that only the running kernel knows: see `guards.py`
    div rem min max   that op on two scalars of the type named `type`
    select            operands[0] if operands[2] is not negative, and otherwise operands[1]
    """

    kind: str
    number: int = 0
    operands: tuple[Polynomial, ...] = ()
    type: str = "i32"

    @property
    def is_fixed(self) -> bool:
        """Whether one launch gives it one value."""
        return self.kind not in ("program_id", "index", "counter", "value") and all(
            operand.is_fixed for operand in self.operands
        )

    def __repr__(self) -> str:
        if self.kind in ("div", "rem", "min", "max", "select"):
            return f"{self.kind}{self.operands}"
        return f"{self.kind}{self.number}"


Monomial = tuple[Atom, ...]  # sorted
Term = tuple[Monomial, int]


@record
class Polynomial:
    """A sum of terms in one canonical order, so that equal polynomials compare equal."""

    __slots__ = ("_hash", "terms")
    __match_args__ = ("terms",)

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, factor in terms:
            sums[monomial] = sums.get(monomial, 0) + factor
        self.terms: tuple[Term, ...] = tuple(sorted([term for term in sums.items() if term[1]]))
        self._hash = hash(self.terms)

    @staticmethod
    def of(value: Polynomial | Atom | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return Polynomial([((value,), 1) if isinstance(value, Atom) else ((), value)])

    @property
    def constant(self) -> int | None:
        if not self.terms:
            return 0
        return None if self.terms[-1][0] else self.terms[0][1]

    @property
    def is_fixed(self) -> bool:
        return all(atom.is_fixed for atom in self.atoms())

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial, _ in self.terms for atom in monomial)

    def nested_atoms(self) -> Iterator[Atom]:
        for atom in self.atoms():
            yield atom
            for operand in atom.operands:
                yield from operand.nested_atoms()

    def partition(self, test: Callable[[Atom], bool]) -> tuple[Polynomial, Polynomial]:
        """The terms with an atom that passes the test, and the other terms."""
        groups: tuple[list[Term], list[Term]] = [], []
        for term in self.terms:
            groups[not any(map(test, term[0]))].append(term)
        return Polynomial(groups[0]), Polynomial(groups[1])

    def substitute(self, mapping: Mapping[Atom, Polynomial]) -> Polynomial:
        """Replaces atoms, but not those inside other atoms."""
        terms: list[Term] = []
        for monomial, factor in self.terms:
            product = [(tuple(atom for atom in monomial if atom not in mapping), factor)]
            for atom in monomial:
                if atom in mapping:
                    product = _multiply(product, mapping[atom].terms)
            terms += product
        return Polynomial(terms)

    def quotient(self, divisor: Polynomial) -> Polynomial:
        """The terms that the divisor's largest term divides, divided by it."""
        atoms, scale = max(divisor.terms, key=magnitude)
        terms = []
        for monomial, factor in self.terms:
            rest = list(monomial)
            for atom in atoms:
                if atom in rest:
                    rest.remove(atom)
            if len(rest) + len(atoms) == len(monomial) and factor % scale == 0:
                terms.append((tuple(rest), factor // scale))
        return Polynomial(terms)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(self.terms + _terms(other))

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms, *((atoms, -factor) for atoms, factor in _terms(other))])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(_multiply(self.terms, _terms(other)))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __lt__(self, other: Polynomial) -> bool:
        """An arbitrary order, the same in every process."""
        return self.terms < other.terms

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Polynomial, (self.terms,)  # another process hashes strings differently

    def __repr__(self) -> str:
        products = (
            "*".join(map(repr, atoms if factor == 1 and atoms else (factor, *atoms)))
            for atoms, factor in self.terms
        )
        return " + ".join(products) or "0"


ZERO, ONE = Polynomial(), Polynomial.of(1)


def magnitude(term: Term) -> tuple[int, int]:
    """Orders terms by their likely size."""
    return len(term[0]), abs(term[1])


def is_index(atom: Atom) -> bool:
    return atom.kind == "index"


def varies(atom: Atom) -> bool:
    return not atom.is_fixed


def is_dynamic(polynomial: Polynomial) -> bool:
    return any(atom.kind == "value" for atom in polynomial.nested_atoms())


def _terms(value: Polynomial | int) -> tuple[Term, ...]:
    return value.terms if isinstance(value, Polynomial) else (((), value),)


def _multiply(left: Iterable[Term], right: tuple[Term, ...]) -> list[Term]:
    return [(tuple(sorted(a + b)), x * y) for a, x in left for b, y in right]
