// An estimate in everyday words, and as bars.

// Each condition's name and, where its strength has words, those for a little and for a lot.
export const WORDS = {
  rain: ["rain", "light rain", "heavy rain"],
  snow: ["snow", "some snow", "heavy snow"],
  foggy: ["fog", "mist", "thick fog"],
  overcast: ["overcast"],
  clear: ["clear sky"],
  thunder: ["thunder"],
  extrasunny: ["bright sun"],
  neutral: ["some cloud"],
  cloudy: ["cloudy"],
  clearing: ["clearing up"],
  smog: ["smog", "haze", "thick smog"],
  snowlight: ["light snow"],
  blizzard: ["blizzard"],
  frozen: ["lying snow"],
};
const LITTLE = 0.35, LOT = 0.7, WORTH_SHOWING = 0.1, FEWEST_ROWS = 3;

export const percent = (share) => `${Math.round(100 * Math.min(Math.max(share, 0), 1))}%`;
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

export function showConditions(report) {
  const wordFor = (name) => {
    const [plain, little = plain, lot = plain] = WORDS[name] ?? [name];
    const { strength } = report.conditions[name];
    if (!report.present.includes(name)) return plain;
    return strength < LITTLE ? little : strength > LOT ? lot : plain;
  };
  const rows = Object.entries(report?.conditions ?? {})
    .sort(([, a], [, b]) => b.probability - a.probability)
    .filter(([, { probability }], place) => place < FEWEST_ROWS || probability >= WORTH_SHOWING)
    .map(([name, { probability, strength, uncertainty }]) => {
      const row = document.getElementById("condition").content.firstElementChild.cloneNode(true);
      const part = (kind) => row.querySelector(`.${kind}`);
      row.classList.toggle("unlikely", !report.present.includes(name));
      part("word").textContent = wordFor(name);
      part("chance").textContent = `${percent(probability)} likely`;
      part("track").ariaLabel = `Strength ${percent(strength)}, give or take ${percent(uncertainty)}`;
      part("bar").style.width = percent(strength);
      part("whisker").style.left = percent(strength - uncertainty);
      part("whisker").style.right = percent(1 - strength - uncertainty);
      return row;
    });
  document.getElementById("conditions").replaceChildren(...rows);
  const summary = report && (listed(report.present.map(wordFor)) || "no weather seen");
  document.getElementById("summary").textContent = summary ?? "";
}
