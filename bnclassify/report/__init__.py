"""One self-contained HTML page about a model. `script.js` is built from `web/`."""
