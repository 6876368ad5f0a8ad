// Spark's column ids, such as the #12 of `id#12`, are no values.
const WORD = /(?<=[\p{L}_])#\d+L?\b|[\p{L}\p{N}]+/gu;

/** Finds given values in free text, as whole words, whatever their case, quoting and punctuation. */
export class KnownValues {
  private readonly byFirstWord = new Map<string, string[][]>();

  add(value: string): void {
    const words = wordsOf(value).map(({ word }) => word);
    const [first] = words;
    if (first === undefined) return;
    const known = this.byFirstWord.get(first);
    if (known) known.push(words);
    else this.byFirstWord.set(first, [words]);
  }

  /** The text, with `[erased]` in place of each value. */
  removedFrom(text: string): string {
    const words = wordsOf(text);
    let result = "";
    let copied = 0;
    words.forEach(({ word, start }, at) => {
      const length = (this.byFirstWord.get(word) ?? [])
        .filter((value) => value.every((part, index) => words[at + index]?.word === part))
        .reduce((longest, value) => Math.max(longest, value.length), 0);
      if (length === 0) return;
      if (start >= copied) result += `${text.slice(copied, start)}[erased]`;
      copied = Math.max(copied, words[at + length - 1]?.end ?? 0);
    });
    return result + text.slice(copied);
  }
}

function wordsOf(text: string): { word: string; start: number; end: number }[] {
  return [...text.matchAll(WORD)]
    .filter(([word]) => !word.startsWith("#"))
    .map(({ 0: word, index }) => ({ word: word.toLowerCase(), start: index, end: index + word.length }));
}
