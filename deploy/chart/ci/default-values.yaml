image: { repository: gpudeck }
publicUrl: https://gpus.example.com
