"""A synthetic treebank from a small seeded grammar, so that the product can be tried with no download.

Prepositional phrases after an object attach to the verb or to the noun. The words hint at which, but do
not settle it. Some relative clauses stand after the verb, which makes their trees non-projective.
"""

import random
from dataclasses import dataclass

SIZES = {"train": 500, "dev": 150, "test": 150}

PEOPLE = ["sailor", "keeper", "cook", "pilot", "child", "weaver", "miller", "guest", "diver", "baker"]
THINGS = ["boat", "net", "lamp", "crate", "map", "sail", "basket", "door", "barrel", "flag", "bell", "coat"]
TOOLS = ["rope", "hook", "knife", "lens", "brush", "needle"]
PARTS = ["handle", "stripe", "hole", "lid", "label", "patch"]
PLACES = ["harbour", "pier", "market", "cellar", "island", "tower"]
ADJECTIVES = ["old", "small", "heavy", "green", "quiet", "wet", "narrow", "bright"]
TRANSITIVE = ["mended", "carried", "watched", "painted", "opened", "found", "lifted", "cleaned"]
INTRANSITIVE = ["arrived", "waited", "slept", "vanished", "laughed", "returned"]
ADVERBS = ["today", "slowly", "again", "early"]
# A preposition, its nouns, and the chance that the phrase belongs to the verb
PHRASES = [("with", TOOLS, 0.85), ("with", PARTS, 0.15), ("near", PLACES, 0.5), ("from", PLACES, 0.3)]


@dataclass(eq=False)
class Word:
    form: str
    upos: str
    deprel: str = "root"
    head: "Word | None" = None


class Grammar:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed).random  # the one draw that is stable across Python versions

    def pick(self, forms: list[str]) -> str:
        return forms[int(self.random() * len(forms))]

    def sentence(self) -> list[Word]:
        verb, words = self.clause()
        if self.random() < 0.15:
            second, more = self.clause()
            second.head, second.deprel = verb, "conj"
            words += [Word("and", "CCONJ", "cc", second), *more]
        words[0].form = words[0].form.capitalize()
        return [*words, Word(".", "PUNCT", "punct", verb)]

    def clause(self) -> tuple[Word, list[Word]]:
        transitive = self.random() < 0.7
        verb = Word(self.pick(TRANSITIVE if transitive else INTRANSITIVE), "VERB")
        subject = self.noun_phrase(PEOPLE, "nsubj", verb)
        relative = self.relative_clause(subject[-1]) if self.random() < 0.25 else []
        rest = self.object_with_phrases(verb) if transitive else []
        if self.random() < 0.3:
            rest.append(Word(self.pick(ADVERBS), "ADV", "advmod", verb))
        if self.random() < 0.5:
            return verb, [*subject, verb, *rest, *relative]
        return verb, [*subject, *relative, verb, *rest]

    def relative_clause(self, noun: Word) -> list[Word]:
        verb = Word(self.pick(TRANSITIVE), "VERB", "acl:relcl", noun)
        return [Word("who", "PRON", "nsubj", verb), verb, *self.noun_phrase(THINGS, "obj", verb)]

    def object_with_phrases(self, verb: Word) -> list[Word]:
        words = self.noun_phrase(THINGS, "obj", verb)
        while self.random() < 0.45:
            preposition, nouns, to_verb = PHRASES[int(self.random() * len(PHRASES))]
            deprel, head = ("obl", verb) if self.random() < to_verb else ("nmod", words[-1])
            phrase = self.noun_phrase(nouns, deprel, head)
            words += [Word(preposition, "ADP", "case", phrase[-1]), *phrase]
        return words

    def noun_phrase(self, nouns: list[str], deprel: str, head: Word) -> list[Word]:
        noun = Word(self.pick(nouns), "NOUN", deprel, head)
        words = [Word(self.pick(["the", "the", "this", "every"]), "DET", "det", noun)]
        while self.random() < 0.25:
            words.append(Word(self.pick(ADJECTIVES), "ADJ", "amod", noun))
        return [*words, noun]


def demo_lines(split: str) -> list[str]:
    """A split as lines of CoNLL-U, without line ends."""
    grammar = Grammar(f"arcsweep demo {split}")
    lines = []
    for number in range(1, SIZES[split] + 1):
        words = grammar.sentence()
        lines += [f"# sent_id = synthetic-{split}-{number}", f"# text = {' '.join(w.form for w in words)}"]
        for position, word in enumerate(words, start=1):
            head = words.index(word.head) + 1 if word.head else 0
            lines.append(f"{position}\t{word.form}\t_\t{word.upos}\t_\t_\t{head}\t{word.deprel}\t_\t_")
        lines.append("")
    return lines
