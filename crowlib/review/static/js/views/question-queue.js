// Questions that are fetched ahead, so that the next shows at once while crow learns.

import { describeImages, post } from "../core/api.js";

export class QuestionQueue {
  #skipped;
  #waiting = [];
  #current = null;
  #fetching = null;
  #shown = new Set(); // Images that the fetch in progress may take for unanswered.

  /** `skipped` is a set of images about which to ask nothing. */
  constructor(skipped) {
    this.#skipped = skipped;
  }

  /** Whether `next` has a question at hand. */
  get ready() {
    return this.#waiting.length > 0;
  }

  /** Resolve to the next question, or to undefined if none is left. */
  async next() {
    this.#current = null;
    if (!this.ready) await this.#fetching;
    if (!this.ready) await this.#refill();
    this.#show(this.#waiting.shift());
    if (this.#current) this.#refill().catch(() => {}); // A lasting fault is raised above.
    return this.#current;
  }

  /** Return to an earlier question. The present one comes after it. */
  putBack(question) {
    if (this.#current) this.#waiting.unshift(this.#current);
    this.#show(question);
    return question;
  }

  #show(question) {
    this.#current = question;
    for (const { id } of question?.images ?? []) this.#shown.add(id);
  }

  #refill() {
    return (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = null)));
  }

  async #fetch() {
    this.#shown.clear();
    this.#show(this.#current);
    const questions = await post("questions", { skipped: [...this.#skipped] });
    const described = await describeImages(questions.flatMap(({ images }) => images));
    const details = new Map(described.map((image) => [image.id, image]));
    this.#waiting = questions
      .filter(({ images }) => !images.some((id) => this.#shown.has(id)))
      .map(({ images, choices }) => ({ images: images.map((id) => details.get(id)), choices }));
  }
}
