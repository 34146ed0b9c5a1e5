description: Create a file with a given text.
inputs:
  path: { type: string, description: The file }
  text: { type: string, description: What it is to say }
steps:
  write:
    call: files/write_file
    with:
      path: ${{ inputs.path }}
      content: ${{ inputs.text }}
