// Questions that are fetched ahead, so that the next shows at once while crow learns.

import { describeImages, get, post } from "../core/api.js";

export class QuestionQueue {
  /** The question on the screen: null while one is fetched, and undefined if none is left. */
  current = null;
  /** The images about which to ask nothing. */
  skipped = new Set();
  #waiting = [];
  #fetching = null;
  #shown = new Set(); // Images that the fetch in progress may take for unanswered.
  #turn = 0; // Rises whenever a fetch in progress is no longer wanted.

  /** Go on to the next question. If one is at hand, it is `current` at once. */
  async next() {
    const turn = this.#turn;
    this.current = null;
    if (!this.#waiting.length) await this.#fetching;
    if (!this.#waiting.length && turn === this.#turn) await this.#refill();
    if (turn !== this.#turn) return;
    this.#show(this.#waiting.shift());
    if (this.current) this.#refill().catch(() => {}); // A lasting fault is raised above.
  }

  /** Return to an earlier question, as it was left. */
  putBack(question) {
    const { current } = this;
    this.#forget();
    if (current) this.#waiting.push(current);
    this.#show(question);
  }

  /** Forget what was fetched, and bring the present question up to date. */
  async renew() {
    const { current } = this;
    const turn = this.#forget();
    const ids = current?.images.map(({ id }) => id) ?? [];
    const images = (await describeImages(ids)).filter(({ confirmed }) => !confirmed);
    if (!images.length) return turn === this.#turn && this.next();
    const choices = await get(`choices/${images[0].id}`);
    if (current === this.current) Object.assign(current, { images, choices });
  }

  #forget() {
    [this.#waiting, this.#fetching] = [[], null];
    this.#turn += 1;
    return this.#turn;
  }

  #show(question) {
    this.current = question;
    for (const { id } of question?.images ?? []) this.#shown.add(id);
  }

  #refill() {
    const turn = this.#turn;
    this.#fetching ??= this.#fetch(turn).finally(() => {
      if (turn === this.#turn) this.#fetching = null;
    });
    return this.#fetching;
  }

  async #fetch(turn) {
    this.#shown.clear();
    this.#show(this.current);
    const questions = await post("questions", { skipped: [...this.skipped] });
    const described = await describeImages(questions.flatMap(({ images }) => images));
    const details = new Map(described.map((image) => [image.id, image]));
    if (turn !== this.#turn) return;
    this.#waiting = questions
      .filter(({ images }) => !images.some((id) => this.#shown.has(id)))
      .map((question) => ({
        ...question,
        images: question.images.map((id) => details.get(id)),
        unticked: new Set(),
      }));
  }
}
