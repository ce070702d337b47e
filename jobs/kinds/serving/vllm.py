"""A template for the custom type. It spreads the model over as many GPUs as it is given."""

from cluster.resources import JsonObject

VLLM: JsonObject = {
    "type": "custom-serving",
    "image": "vllm/vllm-openai:v0.10.2",
    "command": (
        'exec vllm serve "$MODEL_PATH" --port 8000 \\\n'
        '  --tensor-parallel-size "$(nvidia-smi --list-gpus | grep -c ^GPU)"'
    ),
    "gpuCount": 1,
    "restApiPort": 8000,
    "modelPath": "Qwen/Qwen2.5-1.5B-Instruct",
    "shareMemory": "8Gi",
    "readinessProbe": {"action": "httpGet", "path": "/health"},
}
