"""The one style sheet. Text takes the colour around it and the rest is translucent, so that it suits any theme."""

STYLE = """
.asp { --line: #8884; --wash: #8881; --accent: #3d8bd9; font: 13px/1.5 system-ui, sans-serif; max-width: 100% }
.asp * { box-sizing: border-box; scrollbar-width: thin; scrollbar-color: #8888 transparent }
.asp .asp-dim { opacity: .68; font-weight: normal }
.asp .asp-title { font-size: 15px; font-weight: 600; overflow-wrap: anywhere }
.asp .asp-heading { font-weight: 600; margin: 14px 0 5px }
.asp summary { cursor: pointer; display: list-item }
.asp .asp-fold { margin-top: 6px }
.asp .asp-mono, .asp .asp-chip, .asp .asp-tree { font-family: ui-monospace, Menlo, Consolas, monospace }
.asp .asp-chips { display: flex; flex-wrap: wrap; gap: 4px; margin: 6px 0 }
.asp .asp-chip { padding: 1px 7px; border: 1px solid var(--line); border-radius: 4px; background: var(--wash) }
.asp .asp-chip, .asp .asp-tree { font-size: 12px }

.asp .asp-scroll { overflow: auto; max-height: 620px }
div.asp div.asp-scroll table { border-collapse: collapse; table-layout: auto; margin: 0; font: inherit; color: inherit }
div.asp div.asp-scroll table tr { background: none }
div.asp div.asp-scroll table tbody tr:hover { background: var(--wash) }
div.asp div.asp-scroll table :is(th, td) { padding: 3px 18px 3px 0; border: 0; border-bottom: 1px solid var(--line);
  text-align: left; vertical-align: top; white-space: nowrap; max-width: none }
div.asp div.asp-scroll table .asp-number { text-align: right; font-variant-numeric: tabular-nums }
.asp .asp-long { white-space: pre-wrap; overflow-wrap: anywhere; width: max-content; max-width: 36em }
.asp summary.asp-cut { display: block }
.asp summary.asp-cut:hover { color: var(--accent) }
.asp details[open] > summary.asp-cut { display: none }

.asp .asp-tree { white-space: pre-wrap; overflow-wrap: anywhere }
.asp .asp-branch { margin-left: 4px; padding-left: 14px; border-left: 1px solid var(--line) }
.asp .asp-key { color: color-mix(in srgb, var(--accent) 75%, currentColor) }
.asp .asp-literal { color: color-mix(in srgb, #d9822b 75%, currentColor) }
.asp details[open] > summary > .asp-teaser { display: none }

.asp .asp-figures { display: flex; flex-wrap: wrap; gap: 6px 36px; margin-top: 8px }
.asp .asp-figures b { display: block; font-size: 20px; font-weight: 600; line-height: 1.25 }
.asp .asp-columns { display: flex; gap: 1px; height: 130px; padding-top: 20px; border-bottom: 1px solid #8888 }
.asp .asp-columns > div { flex: 1; min-width: 0; display: flex; align-items: flex-end; justify-content: center }
.asp .asp-columns > div:hover { background: var(--wash) }
.asp .asp-column { position: relative; width: 100%; max-width: 56px; border-radius: 2px 2px 0 0;
  background: var(--accent) }
.asp .asp-column > span { position: absolute; bottom: 100%; left: 50%; translate: -50% }
.asp .asp-axis { display: flex; gap: 1px; white-space: nowrap; font-size: 11px }
.asp .asp-axis > span { flex: 1; min-width: 0; display: flex; justify-content: center }
.asp .asp-chart { padding: 0 24px; max-width: 1100px }
.asp .asp-panels { display: grid; grid-template-columns: repeat(auto-fit, minmax(230px, 1fr)); gap: 0 28px }
.asp .asp-panels > div { min-width: 0 }
.asp .asp-bar { display: flex; gap: 8px; margin: 2px 0; padding: 1px 6px; border-radius: 3px; white-space: nowrap;
  background: linear-gradient(#3d8bd955 0 0) 0 / var(--share) no-repeat var(--wash); print-color-adjust: exact;
  font-variant-numeric: tabular-nums }
.asp .asp-bar > :first-child { flex: 1; overflow: hidden; text-overflow: ellipsis }
.asp .asp-bar > :last-child { width: 3em; text-align: right }

.asp iframe { display: block; width: 100%; height: 360px; margin-top: 6px; resize: vertical; background: white;
  border: 1px solid var(--line); border-radius: 4px }
.asp .asp-passages { max-width: 60em; max-height: 520px; overflow: auto; margin: 8px 0; overflow-wrap: anywhere }
.asp .asp-passage { padding: 1px 8px 1px 26px; text-indent: -18px }
.asp .asp-passage > span { display: inline-block; width: 18px; text-indent: 0 }
.asp .asp-added { background: #2ea04326 }
.asp .asp-removed { background: #f8514926 }
.asp ins { background: #2ea04366; text-decoration: none }
.asp del { background: #f8514959 }
"""
