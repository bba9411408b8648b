"""A script: CoNLL-U and options in as JSON, and a trained tokeniser out."""

import json
import sys

from ufal import udpipe


def _sentences(conllu: str, error: udpipe.ProcessingError) -> udpipe.Sentences:
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(conllu)
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        sentences.append(sentence)
    if error.occurred():
        sys.exit(error.message)
    return sentences


def main() -> None:
    request, error = json.load(sys.stdin.buffer), udpipe.ProcessingError()
    data = [_sentences(request[split], error) for split in ("train", "dev")]
    model = udpipe.Trainer.train("morphodita_parsito", *data, request["options"], "none", "none", error)
    if error.occurred():
        sys.exit(error.message)
    sys.stdout.buffer.write(model)


if __name__ == "__main__":
    main()
