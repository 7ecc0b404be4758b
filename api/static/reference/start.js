// Starts Swagger UI, without the badge that would send the API's address to an online validator.
const domNode = document.body.appendChild(document.createElement("main"));
SwaggerUIBundle({ url: "openapi.json", domNode, deepLinking: true, validatorUrl: null });
