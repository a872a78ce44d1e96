"""Which of many fixed words a text holds. All text passes here, so it is read once, and not once for each word."""

from collections.abc import Iterable

import re2


class Literals:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._search = re2.Set.SearchSet()
        for word in self._words:
            self._search.Add(re2.escape(word))
        self._search.Compile()

    def found_in(self, text: str) -> list[str]:
        """In the order in which they were given."""
        numbers = self._search.Match(text.encode(errors="replace"))
        return [self._words[number] for number in sorted(numbers)] if numbers else []
