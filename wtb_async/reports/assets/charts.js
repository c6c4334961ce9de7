"use strict";
(() => {
  const { tools, littleKept } = JSON.parse(document.getElementById("figures").textContent);
  const MAX_CAUSES = 12;
  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const times = (ratio) => `${ratio.toLocaleString("en", { maximumFractionDigits: 1 })}x`;
  const percent = (share) => `${Math.round(share * 100)}%`;

  function colour(tool) {
    const palette = css("--tools").split(" ");
    return palette[tools.indexOf(tool) % palette.length];
  }

  function draw(id, config, whyEmpty) {
    const canvas = document.getElementById(id);
    if (!canvas) return;
    Chart.getChart(canvas)?.destroy();
    if (config) {
      new Chart(canvas, config);
    } else {
      canvas.parentElement.previousElementSibling.textContent = whyEmpty;
      canvas.parentElement.remove();
    }
  }

  const littleKeptZone = {
    id: "littleKeptZone",
    beforeDraw({ ctx, chartArea: area, scales }) {
      const top = scales.y.getPixelForValue(littleKept);
      ctx.save();
      ctx.fillStyle = css("--alert-wash");
      ctx.fillRect(area.left, top, area.width, area.bottom - top);
      ctx.fillStyle = css("--alert");
      ctx.font = Chart.helpers.toFont({}).string;
      ctx.fillText("Most of the page is lost", area.left + 8, top + 18);
      ctx.restore();
    },
  };

  // Names each point on the side with more room. Where names would collide, the legend serves.
  const pointNames = {
    id: "pointNames",
    afterDatasetsDraw(chart) {
      const { ctx, chartArea: area } = chart;
      const taken = [];
      ctx.save();
      ctx.font = Chart.helpers.toFont({ weight: 600, size: 13 }).string;
      chart.data.datasets.forEach((set, index) => {
        if (set.showLine || !chart.isDatasetVisible(index)) return;
        const point = chart.getDatasetMeta(index).data[0];
        const width = ctx.measureText(set.label).width;
        const x = point.x + width + 10 < area.right ? point.x + 10 : point.x - 10 - width;
        const y = [point.y - 10, point.y + 20].find(
          (y) =>
            y > area.top + 10 &&
            y < area.bottom &&
            !taken.some((t) => Math.abs(t.y - y) < 15 && x < t.x + t.width && t.x < x + width),
        );
        if (y === undefined) return;
        taken.push({ x, y, width });
        ctx.fillStyle = set.backgroundColor;
        ctx.fillText(set.label, x, y);
      });
      ctx.restore();
    },
  };

  function pointWithIntervals(tool) {
    const [[x, left, right], [y, low, high]] = [tool.ratio, tool.kept];
    const look = { label: tool.name, backgroundColor: colour(tool), borderColor: colour(tool) };
    const line = { ...look, showLine: true, borderWidth: 2, pointRadius: 0, pointHitRadius: 0 };
    return [
      { ...look, data: [{ x, y }], pointRadius: 5, pointHoverRadius: 7, clip: false },
      ...(left === null ? [] : [{ ...line, data: [{ x: left, y }, { x: right, y }] }]),
      ...(low === null ? [] : [{ ...line, data: [{ x, y: low }, { x, y: high }] }]),
    ];
  }

  function ratioAxis(plotted) {
    const ratios = plotted.flatMap((tool) => tool.ratio).filter((ratio) => ratio > 0);
    const [min, max] = [Math.min(1, Math.min(...ratios) / 1.5), Math.max(2, ...ratios) * 1.6];
    const steps = max / min > 1000 ? [1] : [1, 2, 5];
    const ticks = [-2, -1, 0, 1, 2, 3, 4, 5, 6, 7]
      .flatMap((power) => steps.map((step) => ({ value: step * 10 ** power })))
      .filter(({ value }) => min <= value && value <= max);
    return {
      type: "logarithmic",
      min,
      max,
      afterBuildTicks: (axis) => (axis.ticks = ticks),
      ticks: { callback: (ratio) => `${ratio.toLocaleString("en")}x` },
      title: { display: true, text: "Ratio (geometric mean, log scale)" },
    };
  }

  function tradeoff() {
    const plotted = tools.filter((tool) => tool.kept && tool.ratio[0] > 0);
    if (!plotted.length) return null;
    const datasets = plotted.flatMap(pointWithIntervals);
    const isPoint = ({ datasetIndex }) => !datasets[datasetIndex].showLine;
    const label = ({ dataset, raw }) => `${dataset.label}: ${times(raw.x)}, ${percent(raw.y)} kept`;
    const title = { display: true, text: "Content kept" };
    return {
      type: "scatter",
      data: { datasets },
      plugins: [littleKeptZone, pointNames],
      options: {
        scales: {
          x: ratioAxis(plotted),
          y: { min: 0, max: 1, ticks: { stepSize: 0.25, callback: percent }, title },
        },
        plugins: {
          legend: { labels: { filter: isPoint }, onClick: null },
          tooltip: { filter: isPoint, callbacks: { label } },
        },
      },
    };
  }

  const barValues = (show) => ({
    id: "barValues",
    afterDatasetsDraw(chart) {
      const { ctx } = chart;
      ctx.save();
      Object.assign(ctx, { fillStyle: css("--text"), textBaseline: "middle" });
      ctx.font = Chart.helpers.toFont({}).string;
      for (const meta of chart.getSortedVisibleDatasetMetas()) {
        chart.data.datasets[meta.index].data.forEach((value, row) => {
          if (value !== null) ctx.fillText(show(value), meta.data[row].x + 5, meta.data[row].y);
        });
      }
      ctx.restore();
    },
  });

  function shortLabel(index) {
    const [label, room] = [this.getLabelForValue(index), Math.floor(this.chart.width / 15)];
    return label.length > room ? `${label.slice(0, room - 1)}…` : label;
  }

  function bars(id, labels, show, minHeight) {
    if (!labels.length) return null;
    const height = 70 + labels.length * (12 + 15 * tools.length);
    document.getElementById(id).parentElement.style.height = `${Math.max(minHeight, height)}px`;
    const datasets = tools.map((tool) => ({
      label: tool.name,
      data: labels.map((label) => (Object.hasOwn(tool[id], label) ? tool[id][label] : null)),
      backgroundColor: colour(tool),
      borderRadius: 2,
      maxBarThickness: 26,
    }));
    return {
      type: "bar",
      data: { labels, datasets },
      plugins: [barValues(show)],
      options: {
        indexAxis: "y",
        layout: { padding: { right: 48 } },
        scales: {
          x: { ticks: { callback: show, precision: 0, maxTicksLimit: 7 } },
          y: { grid: { display: false }, ticks: { autoSkip: false, callback: shortLabel } },
        },
      },
    };
  }

  function commonestCauses() {
    const totals = new Map();
    for (const [cause, count] of tools.flatMap((tool) => Object.entries(tool.failures))) {
      totals.set(cause, (totals.get(cause) ?? 0) + count);
    }
    return [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a)).slice(0, MAX_CAUSES);
  }

  function drawAll() {
    Object.assign(Chart.defaults, {
      animation: false,
      maintainAspectRatio: false,
      color: css("--muted"),
      borderColor: css("--line"),
    });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.plugins.legend.position = "bottom";
    Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
    const categories = [...new Set(tools.flatMap((tool) => Object.keys(tool.categories)))];
    const whole = (count) => count.toLocaleString("en");
    draw("tradeoff", tradeoff(), "No site of the leaderboard has a figure for content kept.");
    draw("categories", bars("categories", categories, times, 330), "No session succeeded.");
    draw("failures", bars("failures", commonestCauses(), whole, 0), "No session failed.");
  }

  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
})();
