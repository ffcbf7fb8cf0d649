// Starts Swagger UI, without the badge that would send the API's address to another host.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null, defaultModelsExpandDepth: 0 });
