description: Show what one file says.
inputs:
  path: { type: string, description: The file }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.path }}" }
output: ${{ steps.read.text }}
