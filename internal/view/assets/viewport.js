// Panning and zooming the canvas.
"use strict";

const MIN_SCALE = 0.02;
const MAX_SCALE = 2.5;
/** The least scale at which cards are easy to read. */
const READABLE_SCALE = 0.9;
/** And at which they can be read at all. The view shrinks so far by itself, to show the width of a graph. */
const LEGIBLE_SCALE = 0.62;
const MARGIN = 24;

class Viewport {
  /**
   * @param {HTMLElement} frame
   * @param {HTMLElement} canvas
   * @param {(left: number) => void} onMoved It is told which part of the canvas is at the frame's left edge.
   */
  constructor(frame, canvas, onMoved) {
    this.onMoved = onMoved;
    this.frame = frame;
    this.canvas = canvas;
    this.camera = { x: 0, y: 0, scale: 1 };
    /** @type {Map<number, Point>} */
    this.pointers = new Map();
    /** How far the pointer has moved since it went down. */
    this.travel = 0;

    frame.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => {
      if (event.button === 0) this.pointers.set(event.pointerId, this.pointOf(event));
      this.travel = 0;
    });
    addEventListener("pointermove", (event) => this.onMove(event));
    addEventListener("pointerup", (event) => this.pointers.delete(event.pointerId));
    addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
  }

  /** Whether the last press was a drag, and so no click. */
  get dragged() {
    return this.travel > 4;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 24;
    const zoom = Math.exp(-Math.max(-25, Math.min(event.deltaY * unit, 25)) / 100); // A wheel's notch is far larger than a pinch's step.
    if (event.ctrlKey || event.metaKey) this.zoom(zoom, this.pointOf(event));
    else this.pan(-event.deltaX * unit, -event.deltaY * unit);
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const [from, to] = [this.pointers.get(event.pointerId), this.pointOf(event)];
    if (!from) return;
    const other = [...this.pointers.values()].find((point) => point !== from);
    const distance = (/** @type {Point} */ a, /** @type {Point} */ b) => Math.hypot(a.x - b.x, a.y - b.y);
    this.pointers.set(event.pointerId, to);
    this.travel += distance(from, to);
    if (other) this.zoom(distance(to, other) / Math.max(distance(from, other), 1), other);
    else this.pan(to.x - from.x, to.y - from.y);
  }

  /** @param {Point & {scale: number}} camera */
  moveTo(camera) {
    this.camera = camera;
    this.canvas.style.transform = `translate(${Math.round(camera.x)}px, ${Math.round(camera.y)}px) scale(${camera.scale})`;
    this.onMoved(-camera.x / camera.scale);
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    const { x, y, scale } = this.camera;
    this.moveTo({ x: x + right, y: y + down, scale });
  }

  /** @param {number} factor */
  zoom(factor, around = { x: this.frame.clientWidth / 2, y: this.frame.clientHeight / 2 }) {
    const { x, y, scale } = this.camera;
    const ratio = Math.max(MIN_SCALE, Math.min(scale * factor, MAX_SCALE)) / scale;
    this.moveTo({ x: around.x - (around.x - x) * ratio, y: around.y - (around.y - y) * ratio, scale: scale * ratio });
  }

  /**
   * Returns the scale at which something so wide fills the frame, if it is then legible.
   * @param {number} width
   */
  scaleAcross(width) {
    return Math.max((this.frame.clientWidth - 2 * MARGIN) / width, LEGIBLE_SCALE);
  }

  /**
   * Shows all of a rectangle, or its top if that would take a scale below least.
   * @param {Rectangle} rectangle
   */
  fit({ x, y, width, height }, least = MIN_SCALE) {
    const { clientWidth, clientHeight } = this.frame;
    const scale = Math.max(least, Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height, 1));
    this.moveTo({ x: clientWidth / 2 - (x + width / 2) * scale, y: Math.max((clientHeight - height * scale) / 2, MARGIN) - y * scale, scale });
  }

  /**
   * Moves as little as it must to show a rectangle. It zooms out for its width, as far as that is legible, but not for its height.
   * @param {Rectangle} rectangle
   */
  makeRoomFor({ x, y, width, height }) {
    const [left, top] = [this.camera.x + x * this.camera.scale, this.camera.y + y * this.camera.scale];
    const scale = Math.min(this.camera.scale, this.scaleAcross(width));
    const spare = { x: this.frame.clientWidth - width * scale, y: this.frame.clientHeight - height * scale };
    const newLeft = spare.x < 2 * MARGIN ? spare.x / 2 : Math.max(MARGIN, Math.min(left, spare.x - MARGIN));
    const newTop = Math.min(top, Math.max(spare.y - MARGIN, 4 * MARGIN)); // What feeds it stays in view.
    this.moveTo({ x: newLeft - x * scale, y: newTop - y * scale, scale });
  }

  /**
   * Centres a rectangle along each axis on which it is not in view. Of one that is too large, it shows the start.
   * @param {Rectangle} rectangle
   */
  show({ x, y, width, height }) {
    const { scale } = this.camera;
    const shift = (/** @type {number} */ start, /** @type {number} */ size, /** @type {number} */ room) =>
      start >= 0 && start + size <= room ? 0 : Math.max((room - size) / 2, MARGIN) - start;
    this.pan(
      shift(this.camera.x + x * scale, width * scale, this.frame.clientWidth),
      shift(this.camera.y + y * scale, height * scale, this.frame.clientHeight),
    );
  }
}
