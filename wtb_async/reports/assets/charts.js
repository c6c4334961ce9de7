"use strict";
(() => {
  const MAX_FAILURE_BARS = 15;
  const LINE_PX = 13;
  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

  function colour(tool) {
    const palette = css("--tools").split(" ");
    return palette[tools.indexOf(tool) % palette.length];
  }

  function draw(id, config, whyEmpty) {
    const canvas = byId(id);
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

  const overlap = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < LINE_PX;

  // Names each point at the first corner that is free. Where none is, the legend serves.
  const pointNames = {
    id: "pointNames",
    afterDatasetsDraw(chart) {
      const { ctx, chartArea: area } = chart;
      const points = chart.data.datasets
        .map((set, index) => ({ set, at: chart.getDatasetMeta(index).data[0] }))
        .filter(({ set }) => !set.showLine);
      const taken = points.map(({ at }) => ({ x: at.x - 5, y: at.y, width: 10 }));
      const isFree = (spot) =>
        spot.x > area.left &&
        spot.x + spot.width < area.right &&
        spot.y < area.bottom - 5 &&
        !taken.some((other) => overlap(spot, other));
      ctx.save();
      ctx.font = Chart.helpers.toFont({ weight: 600 }).string;
      ctx.textBaseline = "middle";
      for (const { set, at } of points) {
        const { width } = ctx.measureText(set.label);
        const spot = [at.y - LINE_PX - 1, at.y + LINE_PX + 1]
          .flatMap((y) => [at.x + 6, at.x - 6 - width].map((x) => ({ x, y, width })))
          .find(isFree);
        if (!spot) continue;
        taken.push(spot);
        ctx.fillStyle = set.backgroundColor;
        ctx.fillText(set.label, spot.x, spot.y);
      }
      ctx.restore();
    },
  };

  function pointWithIntervals(tool) {
    const [[x, left, right], [y, low, high]] = [tool.ratio, tool.kept];
    const ink = colour(tool);
    const look = { label: tool.name, backgroundColor: ink, borderColor: ink, clip: false };
    const line = { ...look, showLine: true, borderWidth: 2, pointRadius: 0, pointHitRadius: 0 };
    return [
      { ...look, data: [{ x, y }], pointRadius: 5, pointHoverRadius: 7 },
      ...(left === null ? [] : [{ ...line, data: [{ x: left, y }, { x: right, y }] }]),
      ...(low === null ? [] : [{ ...line, data: [{ x, y: low }, { x, y: high }] }]),
    ];
  }

  function ratioAxis(values, text) {
    const ratios = values.filter((ratio) => ratio > 0);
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
      title: { display: true, text: `${text} (log scale)` },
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
        layout: { padding: { top: 22 } },
        scales: {
          x: ratioAxis(plotted.flatMap((tool) => tool.ratio), "Geometric mean ratio"),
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

  // Chart.js cuts off a label that is wider than about half the chart.
  function twoLines(index) {
    const room = Math.floor(this.chart.width / 18);
    const line = new RegExp(`.{1,${room}}( |$)|.{${room}}`, "g");
    const lines = this.getLabelForValue(index).match(line);
    return lines?.length > 2 ? [lines[0], `${lines[1].trim()}…`] : lines;
  }

  function bars({ id, labels, datasets, show, rowPx, x, stacked = false }) {
    if (!labels.length) return null;
    byId(id).parentElement.style.minHeight = `${100 + labels.length * rowPx}px`;
    const y = { stacked, grid: { display: false }, ticks: { autoSkip: false, callback: twoLines } };
    return {
      type: "bar",
      data: { labels, datasets },
      plugins: [barValues(show)],
      options: {
        indexAxis: "y",
        datasets: { bar: { borderRadius: 2, maxBarThickness: 20, categoryPercentage: 0.85 } },
        layout: { padding: { right: 48 } },
        scales: { x, y },
      },
    };
  }

  function categories() {
    const labels = [...new Set(tools.flatMap((tool) => Object.keys(tool.categories)))];
    const datasets = tools.map((tool) => ({
      label: tool.name,
      data: labels.map((label) => tool.categories[label] ?? null),
      backgroundColor: colour(tool),
    }));
    const x = ratioAxis(datasets.flatMap((set) => set.data), "Mean ratio");
    return bars({ id: "categories", labels, datasets, show: times, rowPx: 17 * tools.length, x });
  }

  // A cause that hit every tool alike, as the baseline's do, gets one bar.
  function failures() {
    const counts = tools.map((tool) => new Map(tool.failures));
    const rows = [...new Set(counts.flatMap((each) => [...each.keys()]))]
      .flatMap((cause) => {
        const hits = tools.map((tool, at) => ({ cause, tool, count: counts[at].get(cause) }));
        const alike = tools.length > 1 && hits.every(({ count }) => count === hits[0].count);
        return alike ? [{ ...hits[0], tool: null }] : hits.filter(({ count }) => count);
      })
      .sort((a, b) => b.count - a.count)
      .slice(0, MAX_FAILURE_BARS);
    const datasets = [...new Set(rows.map((row) => row.tool))].map((tool) => ({
      label: tool ? tool.name : "Each tool alike",
      data: rows.map((row) => (row.tool === tool ? row.count : null)),
      backgroundColor: tool ? colour(tool) : css("--muted"),
    }));
    const labels = rows.map(({ cause, tool }) =>
      tool && tools.length > 1 ? `${tool.name}: ${cause}` : cause,
    );
    const x = { ticks: { precision: 0, maxTicksLimit: 7 } };
    return bars({ id: "failures", labels, datasets, show: whole, rowPx: 30, x, stacked: true });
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
    draw("tradeoff", tradeoff(), "No site of the leaderboard has a figure for content kept.");
    draw("categories", categories(), "No session succeeded.");
    draw("failures", failures(), "No session failed.");
  }

  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
})();
