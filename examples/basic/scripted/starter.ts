/** The small Vite app that the scripted model writes into an empty project, by path. */
export function starterApp(headingHtml: string): Record<string, string> {
  const manifest = {
    name: "my-app",
    private: true,
    type: "module",
    scripts: { dev: "vite", build: "vite build", preview: "vite preview" },
    devDependencies: { vite: "^8.0.0" },
  };

  return {
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,

    "index.html": `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>${headingHtml}</title>
  </head>
  <body>
    <main>
      <h1>${headingHtml}</h1>
      <form>
        <input name="task" aria-label="New task" placeholder="What needs doing?" required />
        <button>Add</button>
      </form>
      <ul></ul>
    </main>
    <script type="module" src="/src/main.js"></script>
  </body>
</html>
`,

    "src/main.js": `import "./style.css";

const tasks = JSON.parse(localStorage.getItem("tasks") ?? "[]");
const form = document.querySelector("form");

function row(task) {
  const box = document.createElement("input");
  box.type = "checkbox";
  box.checked = task.done;
  box.onchange = () => {
    task.done = box.checked;
    update();
  };
  const item = document.createElement("li");
  item.appendChild(document.createElement("label")).append(box, task.text);
  return item;
}

function update() {
  localStorage.setItem("tasks", JSON.stringify(tasks));
  document.querySelector("ul").replaceChildren(...tasks.map(row));
}

form.onsubmit = (event) => {
  event.preventDefault();
  tasks.push({ text: form.task.value, done: false });
  form.reset();
  update();
};

update();
`,

    "src/style.css": `:root {
  color-scheme: light dark;
  font: 16px/1.5 system-ui, sans-serif;
}

body {
  max-width: 32rem;
  margin: 4rem auto;
  padding: 0 1rem;
}

form,
label {
  display: flex;
  gap: 0.5rem;
}

form > * {
  padding: 0.5rem 0.75rem;
  font: inherit;
}

form input {
  flex: 1;
}

ul {
  padding: 0;
  list-style: none;
}

label:has(:checked) {
  opacity: 0.5;
  text-decoration: line-through;
}
`,
  };
}
