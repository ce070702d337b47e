const domNode = document.getElementById("api-reference");

const root = document.documentElement;
const followTheme = () => root.classList.toggle("dark-mode", root.dataset.bsTheme === "dark");
addEventListener("themechange", followTheme);
followTheme();

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null,
  defaultModelsExpandDepth: -1, // each endpoint shows its own schemas
  requestInterceptor: (request) => {
    request.headers["X-CSRFToken"] = domNode.dataset.csrf;
    return request;
  },
});
