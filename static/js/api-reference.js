const domNode = document.getElementById("api-reference");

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
