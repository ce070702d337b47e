const domNode = document.getElementById("api-reference");

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null,
  requestInterceptor: (request) => {
    request.headers["X-CSRFToken"] = domNode.dataset.csrf;
    return request;
  },
});
