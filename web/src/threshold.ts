/** The ROC curve of a class, and its confusion matrix at an adjustable threshold. */

import type { RocCurve, Table } from "./data";
import { createHtml, createOptions, createSvg, formatPercent, getById } from "./dom";
import { renderStaticTable } from "./table";

const PLOT_SIZE = 260;

export function initThreshold(curves: RocCurve[]): void {
  const [menu, slider] = [
    getById<HTMLSelectElement>("positive"),
    getById<HTMLInputElement>("threshold"),
  ];
  const [polyline, dot] = [
    createSvg("polyline", { class: "curve" }),
    createSvg("circle", { r: 6 }),
  ];
  const area = createSvg("text", {
    x: PLOT_SIZE - 8,
    y: PLOT_SIZE - 12,
    "text-anchor": "end",
    class: "area",
  });
  const box = { viewBox: `-48 -12 ${PLOT_SIZE + 64} ${PLOT_SIZE + 56}`, role: "img" };
  getById("roc").append(
    createSvg("svg", { ...box, "aria-label": "ROC curve" }, [...createAxes(), polyline, dot, area]),
  );
  menu.append(...createOptions(curves.map((curve) => curve.label)));
  if (curves.length === 2) menu.value = "1";

  const draw = () => {
    const { label, points, truePositives, falsePositives, area: auc } = curves[Number(menu.value)];
    const step = Math.round(slider.valueAsNumber * (truePositives.length - 1));
    const [tp, fp, positives, negatives] = [
      truePositives[step],
      falsePositives[step],
      truePositives[0],
      falsePositives[0],
    ];
    polyline.setAttribute(
      "points",
      points.map(([x, y]) => `${x * PLOT_SIZE},${(1 - y) * PLOT_SIZE}`).join(" "),
    );
    dot.setAttribute("cx", `${(fp / negatives) * PLOT_SIZE}`);
    dot.setAttribute("cy", `${(1 - tp / positives) * PLOT_SIZE}`);
    area.textContent = `AUC ${auc.toFixed(3)}`;
    getById("threshold-value").textContent = formatPercent(slider.valueAsNumber);
    const classLabels = [label, `not ${label}`];
    const table: Table = {
      caption: "Rows by true class, and predicted class across",
      keys: [{ name: "true", states: classLabels }],
      columns: classLabels,
      values: [tp, positives - tp, fp, negatives - fp],
      kind: "count",
    };
    const rates = {
      "recall (true positive rate)": tp / positives,
      "false positive rate": fp / negatives,
      precision: tp / (tp + fp),
      accuracy: (tp + negatives - fp) / (positives + negatives),
    };
    const terms = Object.entries(rates).flatMap(([name, rate]) => [
      createHtml("dt", {}, [name]),
      createHtml("dd", {}, [formatPercent(rate)]),
    ]);
    getById("outcomes").replaceChildren(renderStaticTable(table, 280), createHtml("dl", {}, terms));
  };
  menu.addEventListener("change", draw);
  slider.addEventListener("input", draw);
  draw();
}

function createAxes(): SVGElement[] {
  const middle = { "text-anchor": "middle" };
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].flatMap((tick) => [
    createSvg("text", { x: tick * PLOT_SIZE, y: PLOT_SIZE + 17, ...middle }, [tick.toFixed(1)]),
    createSvg("text", { x: -8, y: (1 - tick) * PLOT_SIZE + 4, "text-anchor": "end" }, [
      tick.toFixed(1),
    ]),
  ]);
  return [
    createSvg("path", { d: `M0 0V${PLOT_SIZE}H${PLOT_SIZE}` }),
    createSvg("path", { d: `M0 ${PLOT_SIZE}L${PLOT_SIZE} 0`, "stroke-dasharray": "1 3" }),
    createSvg("text", { x: PLOT_SIZE / 2, y: PLOT_SIZE + 36, ...middle }, ["false positive rate"]),
    createSvg("text", { x: -PLOT_SIZE / 2, y: -35, transform: "rotate(-90)", ...middle }, [
      "true positive rate",
    ]),
    ...ticks,
  ];
}
