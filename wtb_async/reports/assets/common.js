"use strict";
const byId = (id) => document.getElementById(id);
const { tools, measures, littleKept } = JSON.parse(byId("figures").textContent);

const TENTHS = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
const times = (ratio) => `${ratio.toLocaleString("en", TENTHS)}x`;
const whole = (count) => count.toLocaleString("en");
const percent = (share) => `${Math.round(share * 100)}%`;
