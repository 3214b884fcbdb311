page = files(
  'api.js',
  'cameras.js',
  'dom.js',
  'events.js',
  'index.html',
  'main.js',
  'people.js',
  'style.css',
  'zones.js',
)
