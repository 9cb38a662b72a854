/** Panning and zooming of a graph, without intercepting the page's scroll gestures. */

import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";

const READABLE_SCALE = 0.85; // the initial scale of a graph that is too large to fit
const MIN_FIT_SCALE = 0.58; // text is unreadable below this scale
const MARGIN = 8;
const PAN_OFFSETS: Record<string, [number, number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

export class Viewport {
  private readonly behaviour = zoom<HTMLElement, unknown>();
  private readonly selection;
  private readonly content: HTMLElement;

  /** The only child of `frame` is the content that is transformed. */
  constructor(private readonly frame: HTMLElement) {
    this.content = frame.firstElementChild as HTMLElement;
    this.selection = select<HTMLElement, unknown>(frame);
    this.behaviour
      .scaleExtent([0.03, 4])
      .clickDistance(4)
      .filter((event) => frame.classList.contains("pannable") && isPanZoomGesture(event))
      .wheelDelta(({ deltaY }: WheelEvent) => -Math.max(-0.3, Math.min(0.3, deltaY * 0.02)))
      .touchable(true)
      .on("zoom", ({ transform: { x, y, k } }: D3ZoomEvent<HTMLElement, unknown>) => {
        this.content.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
      });
    this.selection.call(this.behaviour).on("dblclick.zoom", null);
    frame.addEventListener("keydown", (event) => this.handleKey(event));
    frame.addEventListener("focusin", ({ target }) => {
      const node = target as Element;
      if (node !== frame && node.matches(":focus-visible") && !this.isVisible(node))
        this.centre(node);
    });
  }

  /** Fit the whole graph if it stays readable, and otherwise centre on `node`. */
  resetView(node: Element | null): void {
    // Limit the frame's height to that of the scaled graph.
    const scale = Math.max(READABLE_SCALE, this.frame.clientWidth / this.content.offsetWidth);
    this.frame.style.maxHeight = `${Math.max(420, scale * this.content.offsetHeight + MARGIN)}px`;
    this.fit();
    if (node && this.scale < MIN_FIT_SCALE) this.centre(node);
  }

  fit(): void {
    const { offsetWidth: width, offsetHeight: height } = this.content;
    const { clientWidth: frameWidth, clientHeight: frameHeight } = this.frame;
    const scale = Math.min((frameWidth - MARGIN) / width, (frameHeight - MARGIN) / height, 1.3);
    const corner = zoomIdentity.translate(
      (frameWidth - scale * width) / 2,
      (frameHeight - scale * height) / 2,
    );
    this.behaviour.transform(this.selection, corner.scale(scale));
  }

  zoomBy(factor: number): void {
    this.behaviour.scaleBy(this.selection, factor);
  }

  /** Centre `node` at a readable scale, without panning past the graph's edges. */
  centre(node: Element): void {
    if (!this.frame.classList.contains("pannable")) return;
    if (this.scale < MIN_FIT_SCALE) this.behaviour.scaleTo(this.selection, READABLE_SCALE);
    const [box, content] = [node, this.content].map((element) => element.getBoundingClientRect());
    const computeOffset = (middle: number, length: number, available: number) =>
      length < available
        ? (available - length) / 2
        : Math.max(available - length, Math.min(0, available / 2 - middle));
    const x = computeOffset(
      box.x + box.width / 2 - content.x,
      content.width,
      this.frame.clientWidth,
    );
    const y = computeOffset(
      box.y + box.height / 2 - content.y,
      content.height,
      this.frame.clientHeight,
    );
    this.behaviour.transform(this.selection, zoomIdentity.translate(x, y).scale(this.scale));
  }

  private get scale(): number {
    return zoomTransform(this.frame).k;
  }

  private isVisible(node: Element): boolean {
    const [box, frame] = [node, this.frame].map((element) => element.getBoundingClientRect());
    const fitsHorizontally = box.left >= frame.left && box.right <= frame.right;
    return fitsHorizontally && box.top >= frame.top && box.bottom <= frame.bottom;
  }

  private handleKey(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey || targetsFormField(event)) return;
    if (!this.frame.classList.contains("pannable")) return;
    if (key in PAN_OFFSETS) {
      const [x, y] = PAN_OFFSETS[key];
      this.behaviour.translateBy(this.selection, x / this.scale, y / this.scale);
    } else if (key === "+" || key === "=") this.zoomBy(1.3);
    else if (key === "-") this.zoomBy(1 / 1.3);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}

/** Wheel events without a modifier and single touches scroll the page instead. */
function isPanZoomGesture(event: MouseEvent | TouchEvent): boolean {
  if (event.type === "wheel") return event.ctrlKey || event.metaKey;
  if ("touches" in event) return event.touches.length > 1;
  return event.button === 0 && !targetsFormField(event);
}

function targetsFormField({ target }: Event): boolean {
  return (target as Element).matches("input, select");
}
